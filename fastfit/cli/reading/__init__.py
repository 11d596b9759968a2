"""Files as people save them, turned into batches of checked columns.

folders -> streams (bytes) -> delimited, sheets, columnar (cells) -> columns (values) -> rows (sums)
"""
