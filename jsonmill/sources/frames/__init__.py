"""Tables in memory: Arrow, pandas, Polars and Hugging Face."""
