// The wrappers that mean more than their row in the function table can say.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {

void set_lifecycle(Lifecycle& created);

int handle_init(const Arguments& call, int (*next)(Word, Word), Word argc, Word argv);
int handle_init_thread(const Arguments& call, int (*next)(Word, Word, Word, Word), Word argc, Word argv, Word required,
                       Word provided);
int handle_finalize(const Arguments& call, int (*next)());
int handle_abort(const Arguments& call, int (*next)(MPI_Comm, Word), MPI_Comm comm, Word errorcode);
int handle_session_init(const Arguments& call, int (*next)(Word, Word, Word), Word info, Word errhandler, Word session);
int handle_t_init_thread(const Arguments& call, int (*next)(Word, Word), Word required, Word provided);
int handle_win_create(const Arguments& call, int (*next)(void*, MPI_Aint, int, Word, MPI_Comm, MPI_Win*), void* base,
                      MPI_Aint size, int unit, Word info, MPI_Comm comm, MPI_Win* win);
int handle_win_get_attr(const Arguments& call, int (*next)(MPI_Win, Word, Word, Word), MPI_Win win, Word keyval,
                        Word value, Word flag);

}  // namespace mpitune
