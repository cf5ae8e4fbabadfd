// SPDX-License-Identifier: MIT
/* Sums a vector over all ranks, and checks every element on every rank against arithmetic. */
#include <mpi.h>
#include <stdio.h>

#define ELEMENTS (1 << 17)

static long long mine[ELEMENTS], sum[ELEMENTS];

int main(int argc, char **argv)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int rank, ranks, length, wrong = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Get_processor_name(host, &length);
	for (long long i = 0; i < ELEMENTS; i++)
		mine[i] = i * (rank + 1);
	MPI_Allreduce(mine, sum, ELEMENTS, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
	for (long long i = 0; i < ELEMENTS; i++)
		wrong += sum[i] != i * ranks * (ranks + 1) / 2;
	printf("rank %d of %d on %s: %zu bytes reduced, %d elements wrong\n", rank, ranks, host,
	       sizeof(sum), wrong);
	MPI_Finalize();
	return wrong != 0;
}
