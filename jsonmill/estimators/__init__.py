"""The scikit-learn estimators: from raw documents and labels to a trained model."""
