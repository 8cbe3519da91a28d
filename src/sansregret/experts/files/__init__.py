"""Tables of forecasts as they come: which column plays which part, and adding rows each day."""
