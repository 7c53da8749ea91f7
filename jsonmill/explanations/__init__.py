"""What a fitted estimator's predictions rest on."""
