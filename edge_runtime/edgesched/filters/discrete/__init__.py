"""The filters for a state of discrete variables, and what a policy sees of them."""
