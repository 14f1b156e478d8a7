"""`kubectl doris`. Each command imports what it needs when it runs, so that --help and completion are quick."""

import io
import sys

from doris_admin_operator.cli import full_disk
from doris_admin_operator.cli.plugin import commands, options


@full_disk.reported()
def main() -> None:
    # A closed standard input reads as an empty one, and a closed output takes anything.
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    sys.stdout = sys.stdout or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Findings quote file names and values, which a Windows pipe's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = options.for_click(sys.argv[1:])
    commands.doris.main(arguments, prog_name="kubectl doris", complete_var="_KUBECTL_DORIS_COMPLETE")
