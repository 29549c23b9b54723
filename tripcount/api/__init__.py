"""The objects that Python users hold. They add printing and verification to the reports of `report`."""
