"""The part of the differential test that knows no particular type of value."""
