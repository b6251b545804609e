"""The scikit-learn estimators. They check input and leave the work to the layers below."""
