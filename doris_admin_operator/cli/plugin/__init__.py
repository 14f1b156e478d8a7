"""`kubectl doris`. Each command imports what it needs when it runs, so that --help and completion are quick."""

import re
import sys

from doris_admin_operator.cli.plugin import commands

_SHORT_FLAG = re.compile(r"^(-[nof])=")


def main() -> None:
    # kubectl takes -n=name for -n name.
    arguments = [_SHORT_FLAG.sub(r"\1", argument) for argument in sys.argv[1:]]
    commands.doris.main(arguments, prog_name="kubectl doris", complete_var="_KUBECTL_DORIS_COMPLETE")
