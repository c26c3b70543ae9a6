"""Naming a file's format from its first bytes, so that one we do not read is refused by name."""

import re

PARQUET, GZIP, ZIP, OLD_OFFICE = "a Parquet file", "a gzip file", "a zip archive", "an Excel 97 or Word 97 file"
UTF_16 = "UTF-16 text"
_SIGNATURES = {
    PARQUET: rb"PAR1[\x00-\x1f]",
    GZIP: rb"\x1f\x8b",
    ZIP: rb"PK[\x03\x05]",
    OLD_OFFICE: rb"\xd0\xcf\x11\xe0",
    UTF_16: rb"\xff\xfe|\xfe\xff|([^\0]\0){4}",
    "a bzip2 file": rb"BZh\d1AY",
    "an xz file": rb"\xfd7zXZ",
    "a Zstandard file": rb"\x28\xb5\x2f\xfd",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar",
    "an SQLite database": rb"SQLite format 3",
    "an HDF5 file": rb"\x89HDF",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an Arrow or Feather file": rb"ARROW1\0|FEA1\0",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "a TDMS file": rb"TDSm",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an edgesched bundle or checkpoint": rb".\xa6format.edgesched",
    "a binary file": rb"([^\x00-\x08]*+[\x00-\x08]++){3}",
    "an HTML page": rb"\W*<(?i:!doctype html|html)",
    "an XML file": rb"\W*<\?xml",
    "a JSON file": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])',
}


def file_kind(head: bytes) -> str | None:
    """Such as "a zip archive", from the first 512 bytes. None for any other text."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
