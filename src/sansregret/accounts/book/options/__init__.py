"""Options and other derivatives. Their cash is booked, and an open one is worth its last price."""
