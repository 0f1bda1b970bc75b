"""Sizes past which input is refused. docs/inputs.md lists them."""

UNPACKED_BYTES = 16 * 2**30  # of one archive or compressed table
ARCHIVE_MEMBERS = 100_000
PACKING_RATIO = 500  # unpacked over packed, once past PACKING_RATIO_FROM bytes; tables reach about 50
PACKING_RATIO_FROM = 64 * 2**20
WEIGHTS_BYTES = 4 * 2**30  # unpacked
LINE_CHARACTERS = 2**22
COLUMNS = 20_000
CLASSES = 5_000
PARAMETERS = 50_000_000  # of one net
FITS = 1_000  # folds times repeats
CONFIG_BYTES = 4 * 2**20
CONFIG_DEPTH = 16
CONFIG_VALUES = 500_000  # with aliases expanded
