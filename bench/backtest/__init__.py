"""From a dataset to the forecast table: plan, blocks, workers."""
