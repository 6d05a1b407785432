"""The experiments of a paper, over trained models: evaluation, comparison, ablation and a study."""
