"""Data types that the whole engine shares. This package imports no network, index or compiler library."""
