"""S3, as served by moto on this machine. Nothing else is ever contacted."""

import itertools
import json
import os
import socket

import pytest

import cugraph_renumber as cr
from cugraph_renumber.cli import main
from cugraph_renumber.store import writing

boto3 = pytest.importorskip("boto3")
moto_server = pytest.importorskip("moto.server")
pytest.importorskip("s3fs")
# botocore and the server leave their sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
BUCKETS = (f"bucket-{number}" for number in itertools.count())


@pytest.fixture(scope="module", autouse=True)
def dummy_credentials():
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith("AWS_") or "PROXY" in n.upper()]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        yield


@pytest.fixture(scope="module")
def options(dummy_credentials):
    server = moto_server.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}"}
    server.stop()


@pytest.fixture
def client(options):
    return boto3.client("s3", **options)


@pytest.fixture
def bucket(client):
    client.create_bucket(Bucket=(name := next(BUCKETS)))
    return name


def result_of(vertex):
    return cr.renumber_arrays([vertex], [vertex + 1], seeds=[vertex])


def keys(client, bucket):
    return [entry["Key"] for entry in client.list_objects_v2(Bucket=bucket)["Contents"]]


def test_a_mistyped_bucket_is_not_created(client, options):
    with pytest.raises(cr.RenumberError, match="bucket does not exist"):
        result_of(1).to_parquet("s3://mistyped/out", storage_options=options)
    with pytest.raises(cr.RenumberError, match="no stored result"):
        cr.read_parquet("s3://mistyped/out", storage_options=options)
    assert "mistyped" not in [entry["Name"] for entry in client.list_buckets()["Buckets"]]


@pytest.mark.parametrize("prefix", ["", "/a/out"])
def test_a_result_that_another_client_replaced(client, bucket, options, prefix):
    url, other = f"s3://{bucket}{prefix}", {**options, "skip_instance_cache": True}
    result_of(1).to_parquet(url, storage_options=options)
    old = cr.read_parquet(url, storage_options=options)
    result_of(5).to_parquet(url, overwrite=True, storage_options=other)
    assert cr.read_parquet(url, storage_options=options)[0].vertices.tolist() == [5, 6]
    assert len(keys(client, bucket)) == 5
    with pytest.raises(cr.RenumberError, match="open it again"):
        old[0]


def test_of_two_writers_the_last_wins_whole(client, bucket, options):
    url = f"s3://{bucket}/out"
    with writing.open_draft(url, overwrite=True, storage_options=options) as draft:
        records = [writing.write_part(draft, 0, result_of(1))]
        result_of(5).to_parquet(url, overwrite=True, storage_options=options)
        writing.commit(draft, records)
    assert cr.read_parquet(url, storage_options=options).vertices.tolist() == [1, 2]
    assert len(keys(client, bucket)) == 5


def test_a_dead_endpoint_is_a_message(monkeypatch, capsys):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with socket.socket() as closed:  # bound, so that nobody else has the port, but not listening
        closed.bind(("127.0.0.1", 0))
        dead = {"endpoint_url": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for call in (cr.read_parquet, result_of(1).to_parquet, cr.read_bulk_sampler):
            with pytest.raises(cr.RenumberError, match=r"Cannot \w+ s3://bucket/out"):
                call("s3://bucket/out", storage_options=dead)
        monkeypatch.setenv("AWS_ENDPOINT_URL", dead["endpoint_url"])
        assert main(["info", "s3://bucket/out"]) == 1
    assert "Cannot reach s3://bucket/out" in capsys.readouterr().err


@pytest.mark.parametrize("given", ["in", "in/*/*.csv", "in/batch_id=3/a.csv"])
def test_the_command_line_lists_a_bucket(client, bucket, options, given, capsys):
    argv = ["run", f"s3://{bucket}/{given}", f"s3://{bucket}/out", "-q", "--overwrite"]
    argv += ["--storage-options", json.dumps(options)]
    client.put_object(Bucket=bucket, Key="in/batch_id=3/", Body=b"")  # as the console makes folders
    client.put_object(Bucket=bucket, Key="in/batch_id=3/a.csv", Body=b"src,dst\n1,2\n")
    assert main(argv) == 0, capsys.readouterr().err
    assert cr.read_parquet(argv[2], storage_options=options).batch(3).vertices.tolist() == [1, 2]
    client.put_object(Bucket=bucket, Key="in/_delta_log/0.json", Body=b"{}")
    assert main(argv) == 1
    assert "Delta table" in capsys.readouterr().err
