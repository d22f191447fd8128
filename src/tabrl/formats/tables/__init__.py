"""Read and write tables: delimited text, Parquet, workbooks and data frames."""
