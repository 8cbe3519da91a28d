"""What a finished book tells of the owner's money: its flows, its entries and its growth."""
