"""The angiography matcher of the 2021 paper: LBP features, NCA feature selection and 1-NN."""
