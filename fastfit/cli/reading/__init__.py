"""Files as people save them, turned into batches of checked columns.

streams (bytes) -> delimited, sheets or columnar (cells) -> columns (values) -> rows (sums)
"""
