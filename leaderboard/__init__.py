"""Result bundles, their verification, and the static site."""
