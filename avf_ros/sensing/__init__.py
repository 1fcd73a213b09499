"""Sensor records, and the preparation that training and the vehicle share."""
