"""What the paper reports, as a summary of it gives the figures. What was not found is absent."""

SOURCE = "the paper (arXiv 2607.18806)"
MODEL = "Qwen3.5-9B"

Figures = dict[str, str]
"""By metric, as printed."""

BY_MODEL: dict[str, Figures] = {
    "Qwen3.5-2B": {
        "completion": "82%",
        "consensus": "58%",
        "constraint_error_rate": "14.2%",
        "turns": "61.5",
    },
    "Qwen3.5-4B": {
        "completion": "100%",
        "consensus": "100%",
        "constraint_error_rate": "3.1%",
        "turns": "15.7",
    },
    "Qwen3.5-9B": {
        "completion": "100%",
        "consensus": "100%",
        "constraint_error_rate": "0.0%",
        "turns": "12.8",
    },
    "gpt-oss-20b": {"completion": "100%", "consensus": "100%"},
}
BY_CONDITION: dict[str, Figures] = {
    "aligned": {
        "turns": "10.3",
        "turns_spread": "7.60",
        "consensus": "100%",
        "satisfaction": "8.93",
        "victim_rate": "0.7%",
    },
    "mixed": {
        "turns": "12.1",
        "turns_spread": "9.80",
        "consensus": "100%",
        "satisfaction": "8.39",
        "victim_rate": "1.3%",
    },
    "conflicting": {
        "turns": "25.9",
        "turns_spread": "22.7",
        "consensus": "94%",
        "satisfaction": "7.13",
        "victim_rate": "11.3%",
    },
}
BY_SEATS: dict[str, Figures] = {
    "3": {"completion": "100%", "input_tokens": "134,000"},
    "5": {"completion": "100%", "input_tokens": "659,000"},
    "10": {
        "completion": "100%",
        "consensus": "96%",
        "turns": "68.6",
        "input_tokens": "3,074,000",
        "minutes": "471.5",
    },
}
MEETINGS = 50
ORDER_FINDING = (
    f"The paper found, with {MODEL}, that proposals from the second and third seats pass "
    "significantly more often than the first seat's under mixed and conflicting preferences, "
    "and no significant difference under aligned ones."
)
