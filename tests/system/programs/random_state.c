/* Random numbers, buffers and the digest: see random_program.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random_program.h"

/* The finalizer of SplitMix64. */
uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t value = a * 0x9e3779b97f4a7c15 + b + 1;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

int roll(struct dice* dice, int sides) {
  dice->state = mix(dice->state, 0);
  return (int)(dice->state % (uint64_t)sides);
}

bool one_in(struct dice* dice, int chances) { return roll(dice, chances) == 0; }

void require(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "random program: it is not true that %s\n", what);
  abort();
}

bool mpi_is(const char* text) {
  static _Thread_local char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  if (!version[0]) MPI_Get_library_version(version, &length);
  return strstr(version, text) != NULL;
}

void* scratch(struct actor* actor, size_t bytes) {
  void* start = calloc(bytes ? bytes : 1, 1);
  require(start && actor->buffer_count < MAX_BUFFERS, "there is room for a buffer");
  actor->buffers[actor->buffer_count].start = start;
  actor->buffers[actor->buffer_count++].digested_bytes = 0;
  return start;
}

void* buffer(struct actor* actor, size_t bytes) {
  const size_t words = (bytes + 7) / 8;
  uint64_t* start = scratch(actor, words * 8);
  const uint64_t salt = roll(&actor->own, 1 << 30);
  /* The mask keeps sums of ints from overflowing, and doubles from being NaN. */
  for (size_t i = 0; i < words; i++) start[i] = mix(salt, i) & 0x00ffffff00ffffff;
  actor->buffers[actor->buffer_count - 1].digested_bytes = words * 8;
  return start;
}

void record(struct actor* actor, int value) { *(int*)buffer(actor, sizeof value) = value; }

uint64_t digest_and_free_buffers(struct actor* actor, uint64_t digest) {
  for (int i = 0; i < actor->buffer_count; i++) {
    const uint64_t* words = actor->buffers[i].start;
    for (size_t at = 0; at < actor->buffers[i].digested_bytes / 8; at++) digest = mix(digest, words[at]);
    free(actor->buffers[i].start);
  }
  actor->buffer_count = 0;
  return digest;
}

int new_tag(struct actor* actor) {
  require(++actor->tags_used < TAGS_PER_THREAD, "a tag is left");
  return actor->first_tag + actor->tags_used;
}

int peer_count(const struct team* team) { return team->sizes[1 - team->side]; }
