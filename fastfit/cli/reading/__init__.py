"""Files as people save them, turned into batches of checked columns.

streams (bytes) -> delimited or parquet (cells) -> numbers, dates, labels -> rows (batches, summed)
"""
