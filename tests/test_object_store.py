"""The jobs on Parquet, with input and output in a mock of S3 on this machine's loopback."""

import io
import json

import numpy as np
import polars as pl
import pytest

pytest.importorskip("distributed")
pytest.importorskip("s3fs")

import fsspec
from distributed import Client
from moto.server import ThreadedMotoServer

from cheeger.distributed import audit_parquet
from cheeger.distributed.storage import locate, move_together
from cheeger.distributed.workers import local_cluster

RING = np.arange(200)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    absent = str(tmp_path_factory.mktemp("aws") / "absent")
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_CONFIG_FILE": absent,
        "AWS_SHARED_CREDENTIALS_FILE": absent,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        filesystem = fsspec.filesystem("s3", use_listings_cache=False)
        assert filesystem.endpoint_url == endpoint
        filesystem.mkdir("bucket")
        put(filesystem, "bucket/edges/part.parquet", source=RING, target=(RING + 1) % len(RING))
        for size in (10, 50):
            put(filesystem, f"bucket/by{size}.parquet", vertex=RING, cluster=RING // size)
        yield filesystem
    server.stop()


@pytest.fixture(scope="module")
def client(store):
    """Starts after the store, so that the workers inherit its address."""
    with local_cluster(2, 700_000_000) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def put(filesystem, path, **columns):
    with filesystem.open(path, "wb") as file:
        pl.DataFrame(columns).write_parquet(file)


def contents(filesystem, folder):
    return {path.removeprefix(f"{folder}/"): filesystem.cat_file(path) for path in filesystem.find(folder)}


def audit(client, size, output):
    return audit_parquet("s3://bucket/edges", f"s3://bucket/by{size}.parquet", output, scheduler=client)


def test_a_job_writes_its_output_and_the_next_replaces_it(store, client):
    for size in (10, 50):
        result = audit(client, size, "s3://bucket/out")
        files = contents(store, "bucket/out")
        assert {name.split("/")[0] for name in files} == {"clusters", "vertices", "summary.json"}
        assert json.loads(files["summary.json"])["k"] == result.k == len(RING) // size
        clusters = pl.concat(pl.read_parquet(io.BytesIO(files[name])) for name in files if name.startswith("clusters"))
        assert clusters["outside"].to_list() == pytest.approx([1 / size] * result.k)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_in_the_last_step_changes_nothing_and_the_job_can_run_again(store, client, monkeypatch, earlier):
    folder = f"bucket/retried-{earlier}"
    if earlier:
        audit(client, 10, f"s3://{folder}")
    before = contents(store, folder)
    move = type(store).mv

    def failing_move(self, source, target):
        if source.endswith("summary.json") and "_scratch" in source:
            raise OSError("the connection was lost")
        move(self, source, target)

    with monkeypatch.context() as patch:
        patch.setattr(type(store), "mv", failing_move)
        with pytest.raises(OSError, match="connection was lost"):
            audit(client, 50, f"s3://{folder}")
    assert contents(store, folder) == before
    assert audit(client, 50, f"s3://{folder}").k == 4


def test_a_failed_move_on_a_disk_leaves_no_new_folder(tmp_path):
    filesystem, root = locate(tmp_path)
    (tmp_path / "part").touch()
    moves = [(f"{root}/{name}", f"{root}/table/{name}") for name in ("part", "missing")]
    with pytest.raises(FileNotFoundError):
        move_together(filesystem, [f"{root}/table"], moves)
    assert [path.name for path in tmp_path.iterdir()] == ["part"]
