"""The seats that ship with tourbench: a model's, and the scripted baselines."""
