"""From the forecast table to scores, ranks and verdicts."""
