"""Fetching TravelPlanner's dataset from the Hugging Face Hub."""

import re
from functools import cache
from pathlib import Path

from huggingface_hub import errors, get_token, snapshot_download

from tourbench.errors import EndpointError, InputError

_ADDRESS = re.compile(r"(?i:hf://)(?:datasets/)?([\w.-]+/[\w.-]+)/?(?:@(.+))?")
_WANTED = ["*.csv", "*_ref_info.jsonl", "*citySet_with_states.txt"]


@cache
def download(address: str) -> Path:
    """A folder in the hub's cache. One process sees one revision."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise InputError(f"{address}: write a dataset as hf://OWNER/NAME[@REVISION]")
    repo, revision = match.groups()
    try:
        return Path(
            snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=_WANTED)
        )
    except errors.RevisionNotFoundError:
        raise InputError(f"{address}: the dataset has no such revision") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(f"{address}: no such dataset, or your token gives no access") from None
    except Exception as error:  # the hub's errors have no common base
        said = " ".join(str(error).replace(get_token() or "\0", "[token]").split())
        raise EndpointError(f"{address}: the hub could not be used: {said:.500}") from None
