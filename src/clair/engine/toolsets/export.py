"""`clair.export`, for clients without a shell."""

import os

from clair.engine.toolsets.tool import Arguments, Export, own_tool
from clair.errors import InputError


class _Export(Arguments):
    handle: str
    """A job's handle, or that of a stored result which holds records."""
    path: str
    """The new file, under a root. It ends in .xlsx (for Excel), or in .csv or .jsonl (for programs)."""


@own_tool(
    hint="Save a handle's rows as .xlsx, .csv or .jsonl",
    triggers=("export the rows", "export the results", "save the rows", "save the results"),
)
def _export(parts: Export, given: _Export) -> str:
    """Save the rows of a job or another handle to a new .csv, .xlsx or .jsonl file. Never overwrites."""
    path = parts.roots.for_writing().resolve(given.path)
    handle = given.handle.strip()
    job = parts.jobs.reply(handle)
    status = job.data["status"] if job else "done"
    if status != "done":
        raise InputError(
            f"the job {handle} has the status {status}, so rows are missing. See clair_get {handle}."
        )
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is. Choose another name.")
    written = parts.tables.export(handle, path, overwrite=False)
    return f"Wrote {written:,} rows to {path}"


TOOLS = (_export,)
