"""Tells MPI, OpenMP and I/O from the rest, by the names of functions and images."""

import enum
import re


class Group(enum.IntEnum):
    USER = 0
    MPI = 1
    OPENMP = 2
    """A parallel region or a task."""
    OPENMP_RUNTIME = 3
    IO = 4

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


WAITING = Group.MPI, Group.OPENMP_RUNTIME
"""These spin while they wait, so what they cost is no measure of work."""

_MPI_CALL = re.compile(r"MPIX?_[A-Z]\w*|mpi_\w+_|ompi_\w+_f")
_MPI_IMAGE = re.compile(
    r"lib(mpi|mpich|mpi_\w+|mpi(ch)?(fort|cxx)|open-(pal|rte)|pmix|uc[mpst](_\w+)?|fabric)[.-]"
    r"|mca_\w+\.so"
)
_REGION = re.compile(r"\._omp_fn\.\d|\.omp_outlined|\.omp_task_entry\.")
_RUNTIME_CALL = re.compile(r"GOMP_|gomp_|__kmpc?_")
_RUNTIME_IMAGE = re.compile(r"lib(gomp|omp|iomp5)[.-]")
_SYSTEM_IMAGE = re.compile(r"(ld|libc|libm|libdl|librt|libpthread|libgcc_s)[.-]|.*vdso")
_IO_CALL = re.compile(
    r"(__libc_|_IO_(new_)?|__isoc\d\d_|__)?"
    r"(p?(read|write)v?|open(at)?|creat|close|lseek|f(data)?sync|sendfile|splice|copy_file_range"
    r"|(send|recv)(to|from|m?msg)?"
    r"|f(d|re)?open|fclose|fflush|fread|fwrite|fseeko?|f?(get|put)[cs]|(get|put)char"
    r"|getline|getdelim|v?[fd]?printf|v?f?scanf)"
    r"(64)?(v?2)?(_nocancel|_unlocked|_chk)*"
)


def is_system(image: str) -> bool:
    """Whether a file is one of those that a runtime calls for its own ends."""
    return bool(_SYSTEM_IMAGE.match(image))


def group_of(name: str, image: str) -> Group:
    if _REGION.search(name):
        return Group.OPENMP
    if _MPI_CALL.fullmatch(name) or _MPI_IMAGE.match(image):
        return Group.MPI
    if _RUNTIME_CALL.match(name) or _RUNTIME_IMAGE.match(image):
        return Group.OPENMP_RUNTIME
    return Group.IO if _IO_CALL.fullmatch(name) else Group.USER
