"""Optional libraries, imported on first use."""

import importlib
from types import ModuleType

# For each library, the extra of ours that brings it, if any, and its own name for pip.
_SOURCES = {
    "anndata": ("anndata", "anndata"),
    "dask": ("distributed", '"dask[dataframe,distributed]"'),
    "distributed": ("distributed", '"dask[dataframe,distributed]"'),
    "fastexcel": ("excel", "fastexcel"),
    "matplotlib": ("plot", "matplotlib"),
    "pyarrow": ("distributed", "pyarrow"),
    "sklearn": ("sklearn", "scikit-learn"),
}


def require(module: str, purpose: str) -> ModuleType:
    """Import `module`, or raise `ImportError` with the command that installs it.

    `purpose` begins the message, as in `require("fastexcel", "reading .xlsx files")`.
    """
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != library:
            raise  # The library is there but broken, and installing it again would not say why.
        extra, package = _SOURCES.get(library, (None, library))
        in_clone = f', or pip install ".[{extra}]" in a clone of cheeger' if extra else ""
        raise ImportError(f"{purpose} needs {library}; run pip install {package}{in_clone}", name=library) from None
