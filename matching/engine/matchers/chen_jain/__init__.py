"""The dental matcher of Chen and Jain (Dental Biometrics, IEEE TPAMI 27(8), 2005)."""
