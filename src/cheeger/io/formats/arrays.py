"""What `scipy.sparse.save_npz` wrote, or one array from `numpy.save` or `numpy.savez`."""

import io
import zipfile

import numpy as np
import scipy.sparse as sp

from cheeger.graph.edges import Edges
from cheeger.graph.wording import examples
from cheeger.io.entries import matrix_edges
from cheeger.io.objects import listed_edges
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.runtime.limits import require_graph_size


def read_numpy(source: Source, options: Options) -> Edges:
    source.require_room_to_unzip()
    try:
        stored = np.load(io.BytesIO(source.data), allow_pickle=False)
        arrays = {"": stored} if isinstance(stored, np.ndarray) else stored
        if "format" in arrays:
            require_graph_size(int(max(arrays["shape"])), 0)
            matrix = sp.load_npz(io.BytesIO(source.data))
            if hasattr(matrix, "check_format"):
                matrix.check_format()
        elif len(arrays) == 1:
            (matrix,) = arrays.values()
        else:
            raise ValueError(f"it holds the arrays {examples(list(arrays))}")
    except (ValueError, KeyError, OSError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
        raise source.error(None, f"expected a matrix from scipy.sparse.save_npz or numpy.save: {error}") from None
    if options.format in ("edges", "transposed") and isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        rows = matrix.T if options.format == "transposed" or matrix.shape[1] > 3 else matrix
        rows = rows[:, :2] if options.weight is False else rows
        return listed_edges(rows if len(rows) > 2 else map(tuple, rows), None, None, options)
    return matrix_edges(matrix, options)
