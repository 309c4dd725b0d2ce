"""The environment variables by which the launchers of MPI jobs inform a rank, the surest first."""

RANK_VARIABLES = "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"
SIZE_VARIABLES = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"
