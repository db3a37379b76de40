"""Charts, contact sheets and the page that holds them."""
