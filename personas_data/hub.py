"""Fetching a dataset from the Hugging Face Hub, and publishing an export there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors, get_token

from tourbench.errors import EndpointError, InputError
from tourbench.files import check_size
from tourbench.personas_data import layout

LOG_IN = "set HF_TOKEN or run `hf auth login`"

_ADDRESS = re.compile(
    r"(?i:hf://)?(?:datasets/)?(?P<repo>[\w.-]+/[\w.-]+)/?(?:@(?P<revision>[^:]+))?(?::(?P<part>.*))?"
)
_EXPORTED = re.compile(r"(grounded|open|both)/\w+\.parquet")


class Address(NamedTuple):
    repo: str
    revision: str | None
    part: str

    @property
    def name(self) -> str:
        return f"hf://{self.repo}" + (f"@{self.revision}" if self.revision else "")


def parse_address(text: str) -> Address:
    if not (match := _ADDRESS.fullmatch(text)):
        raise InputError(f"{text}: write a dataset as hf://OWNER/NAME[@REVISION][:CONFIG/SPLIT]")
    return Address(match["repo"], match["revision"], match["part"] or "")


def download(address: Address) -> Path:
    """A folder in the hub's cache, with the card and the files of the splits that are wanted.

    `datasets.load_dataset` would fetch every split, and report to hosts other than the hub.
    """
    api = HfApi()
    with _explained(address.name):
        folder = _snapshot(api, address.repo, address.revision, [layout.CARD])
        if configs := layout.declared_configs(folder):
            splits = layout.choose(configs, address.part, address.name)
            patterns = [pattern.replace("**/", "*") for split in splits for pattern in split]
        else:
            patterns = [f"*{suffix}" for suffix in (*layout.DATA_SUFFIXES, ".arrow")]
        commit = folder.name  # so that a push in between cannot mix two revisions
        with suppress(errors.DryRunError):  # offline, where only the cache is read
            files = api.snapshot_download(
                address.repo,
                repo_type="dataset",
                revision=commit,
                allow_patterns=patterns,
                dry_run=True,
            )
            check_size(address.name, sum(file.file_size or 0 for file in files))
        return _snapshot(api, address.repo, commit, patterns)


def _snapshot(api: HfApi, repo: str, revision: str | None, patterns: list[str]) -> Path:
    return Path(
        api.snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=patterns)
    )


class Published(NamedTuple):
    url: str
    address: Address
    """With the commit as its revision."""


def publish(folder: Path, files: list[Path], repo: str, *, public: bool = False) -> Published:
    """Put `files` of `folder` in one commit. A repository's visibility is never changed."""
    address = parse_address(repo)
    if address.revision or address.part:
        raise InputError(f"{repo}: name the repository alone, as OWNER/NAME")
    if not get_token():
        raise InputError(f"publishing needs a token that may write; {LOG_IN}")
    api, repo = HfApi(), address.repo
    paths = {path.relative_to(folder).as_posix(): path for path in files}
    with _explained(address.name):
        # The hub ignores `private` for a repository that exists, so ask what it really is.
        api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        found = api.dataset_info(repo)
        if not public and not found.private:
            raise InputError(
                f"{address.name}: is public, so nothing was uploaded; "
                "pass --public, or choose another name"
            )
        if public and found.private:
            raise InputError(
                f"{address.name}: is private, and going public would show its whole history; "
                "change that in its settings on the hub, or leave out --public"
            )
        there = (sibling.rfilename for sibling in found.siblings or ())
        stale = [name for name in there if _EXPORTED.fullmatch(name) and name not in paths]
        commit = api.create_commit(
            repo,
            [
                *(CommitOperationAdd(name, path) for name, path in paths.items()),
                *map(CommitOperationDelete, stale),
            ],
            repo_type="dataset",
            commit_message="Publish scenarios with tourbench",
        )
    return Published(f"{api.endpoint}/datasets/{repo}", Address(repo, commit.oid, ""))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors.RevisionNotFoundError:
        raise InputError(f"{name}: the dataset has no such revision") from None
    except errors.HFValidationError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:  # the hub's errors have no common base
        said = " ".join(str(error).replace(get_token() or "\0", "[token]").split())[:500]
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 403):
            raise InputError(
                f"{name}: no such dataset, or your token gives no access to it (HTTP {status}); "
                f"check the name, or {LOG_IN}"
            ) from None
        if type(error) is ValueError:  # the hub turned the card down
            raise InputError(f"{name}: {said}") from None
        raise EndpointError(f"{name}: the hub could not be used: {said}") from None
