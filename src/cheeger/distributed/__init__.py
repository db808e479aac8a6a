"""Find, audit and split clusters on Dask, from Parquet tables that fit on no single machine."""

from cheeger.runtime.extras import require

for _library in ("distributed", "pyarrow"):
    require(_library, "cheeger.distributed")

from cheeger.distributed.jobs import audit_parquet, partition_parquet, split_parquet  # noqa: E402
from cheeger.distributed.output import ParquetResult  # noqa: E402

__all__ = ["ParquetResult", "audit_parquet", "partition_parquet", "split_parquet"]
