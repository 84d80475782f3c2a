"""What policies and learners are assembled from."""
