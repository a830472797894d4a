repo:
  namespace: mpitune
