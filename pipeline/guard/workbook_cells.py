"""A script that reads a workbook on standard input, and writes its sheets' cells as a pickle.

It is a process of its own because calamine lays a sheet out as a full rectangle: one stray cell in a far
corner takes gigabytes, and calamine aborts the process when it cannot get them.
"""

import io
import pickle
import resource
import sys

from python_calamine import CalamineWorkbook, SheetTypeEnum

_MEMORY_BYTES = 1_000_000_000


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    pickle.dump(sheets, sys.stdout.buffer)


if __name__ == "__main__":
    main()
