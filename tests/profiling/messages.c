/* Two ranks exchange messages of known sizes. Rank 1 does three times the work of rank 0. */
#include <mpi.h>
#include <stdlib.h>

static double data[1000], more[1000];

__attribute__((noinline)) static void work(int units)
{
    for (volatile int i = 0; i < units * 100000; i++)
        continue;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Status status;
    MPI_Request request;
    MPI_Datatype column, mixed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(1 + 2 * rank);

    MPI_Type_vector(5, 2, 10, MPI_DOUBLE, &column); /* 80 bytes */
    MPI_Type_create_struct(2, (int[]){1, 3}, (MPI_Aint[]){0, 800},
                           (MPI_Datatype[]){column, MPI_INT}, &mixed); /* 92 bytes */
    MPI_Type_commit(&mixed);
    if (rank == 0) {
        MPI_Send(data, 100, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD);
        MPI_Send(data, 1, mixed, 1, 8, MPI_COMM_WORLD);
        MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        MPI_Irecv(data, 10, MPI_INT, 1, 9, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(data, 1000, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &status);
        MPI_Recv(data, 1, mixed, 0, 8, MPI_COMM_WORLD, &status);
        MPI_Send_init(data, 10, MPI_INT, 0, 9, MPI_COMM_WORLD, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(data, 3, MPI_SHORT, 1 - rank, 1, more, 50, MPI_SHORT, 1 - rank, 1, MPI_COMM_WORLD,
                 &status);
    MPI_Allreduce(data, more, 2, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, 4, MPI_FLOAT, MPI_COMM_WORLD);
    MPI_Alltoallv(data, (int[]){2, 2}, (int[]){0, 2}, MPI_INT, more, (int[]){2, 2}, (int[]){0, 2},
                  MPI_INT, MPI_COMM_WORLD);
    MPI_Type_free(&column);
    MPI_Type_free(&mixed);
    MPI_Finalize();
    return rank == 0 ? system("true") : 0; /* a child with a rank in its environment */
}
