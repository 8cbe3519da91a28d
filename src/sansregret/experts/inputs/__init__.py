"""Users' rows as checked arrays: their labels, keys and dates, and which outcomes each may use."""
