"""Reading a page: choosing its characters among the candidates, and putting them in order."""
