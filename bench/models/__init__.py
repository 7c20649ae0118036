"""Every call to a model. Import `tourbench.models.adapter` only where needed: it loads inspect."""
