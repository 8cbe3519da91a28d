"""Tables of forecasts as they come: their schemas, and which column plays which part."""
