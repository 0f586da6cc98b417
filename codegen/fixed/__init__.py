"""Fixed instances: a problem -> its layout -> a tile, chosen by estimated time -> its constants."""
