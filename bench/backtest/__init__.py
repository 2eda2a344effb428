"""From a dataset to the forecast table: the plan, its blocks, and the checks for look-ahead."""
