/* Nested datatypes of a given type signature, whose parts never overlap: see random_program.h. */
#include "random_program.h"

enum { MAX_DEPTH = 3, MAX_CONTENTS = 16 };

struct recipe {
  struct dice* dice;
  enum element element;
  int elements;
  int depth;
};

static MPI_Datatype random_type(struct recipe recipe);

static bool is_derived(MPI_Datatype type) {
  int integers = 0, addresses = 0, types = 0, combiner = 0;
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  return combiner != MPI_COMBINER_NAMED;
}

void free_type(MPI_Datatype* type) {
  if (is_derived(*type)) MPI_Type_free(type);
}

static MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower = 0, extent = 0;
  MPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

size_t span(struct layout layout, int times) { return extent_of(layout.type) * layout.count * times; }

static int small_divisor(struct dice* dice, int number) {
  int divisor = 1 + roll(dice, 6);
  while (number % divisor != 0) divisor--;
  return divisor;
}

static MPI_Datatype part_of(struct recipe whole, int elements) {
  return random_type((struct recipe){whole.dice, whole.element, elements, whole.depth - 1});
}

/* Takes over `inner`. */
static MPI_Datatype resized(MPI_Datatype inner, MPI_Aint extent) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(inner, 0, extent, &type);
  free_type(&inner);
  return type;
}

/* Takes over both. The extent is set, since one member with set bounds would hide the other's. */
static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
  const MPI_Aint offset = (extent_of(first) + 7) / 8 * 8;
  const MPI_Aint extent = offset + (extent_of(second) + 7) / 8 * 8;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offset}, (MPI_Datatype[]){first, second}, &type);
  free_type(&first);
  free_type(&second);
  return resized(type, extent);
}

static MPI_Datatype element_type(enum element element) {
  if (element == RECORDS) return pair_of(MPI_INT, MPI_DOUBLE);
  return (MPI_Datatype[]){[INTS] = MPI_INT, [DOUBLES] = MPI_DOUBLE, [BYTES] = MPI_BYTE}[element];
}

/* `copies` of `inner`, with a lower bound of 0. */
static MPI_Datatype repeated(struct dice* dice, MPI_Datatype inner, int copies) {
  const int length = small_divisor(dice, copies), blocks = copies / length, stride = length + roll(dice, 2);
  const int head = 1 + roll(dice, copies), tail = copies - head;
  const MPI_Aint extent = extent_of(inner);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  switch (roll(dice, 6)) {
    case 0:
      MPI_Type_contiguous(copies, inner, &type);
      break;
    case 1:
      MPI_Type_vector(blocks, length, stride, inner, &type);
      break;
    case 2:
      MPI_Type_create_hvector(blocks, length, stride * extent, inner, &type);
      break;
    case 3: /* the blocks in reverse order; the second may be empty */
      MPI_Type_indexed(2, (int[]){head, tail}, (int[]){tail, 0}, inner, &type);
      break;
    case 4:
      MPI_Type_create_hindexed(2, (int[]){head, tail}, (MPI_Aint[]){0, (head + 1) * extent}, inner, &type);
      break;
    default:
      MPI_Type_create_subarray(2, (int[]){blocks, stride}, (int[]){blocks, length}, (int[]){0, stride - length},
                               MPI_ORDER_C, inner, &type);
  }
  return type;
}

static MPI_Datatype random_type(struct recipe recipe) {
  MPI_Datatype type = MPI_DATATYPE_NULL, inner = MPI_DATATYPE_NULL;
  const int shape = recipe.depth == 0 ? -1 : roll(recipe.dice, 6);
  if (shape == -1) {
    inner = element_type(recipe.element);
    if (recipe.elements == 1) return inner;
    MPI_Type_contiguous(recipe.elements, inner, &type);
  } else if (shape == 0 && recipe.elements > 1) {
    const int head = 1 + roll(recipe.dice, recipe.elements - 1);
    inner = part_of(recipe, head);
    return pair_of(inner, part_of(recipe, recipe.elements - head));
  } else if (shape == 1) {
    inner = part_of(recipe, recipe.elements);
    return resized(inner, extent_of(inner) + 8);
  } else if (shape == 2) {
    inner = part_of(recipe, recipe.elements);
    MPI_Type_dup(inner, &type);
  } else {
    const int copies = small_divisor(recipe.dice, recipe.elements);
    inner = part_of(recipe, recipe.elements / copies);
    type = repeated(recipe.dice, inner, copies);
  }
  free_type(&inner);
  return type;
}

/* As a library that flattens types does. The handles that it gets may be ones that the program holds, or has freed. */
static void decode(MPI_Datatype type) {
  int integer_count = 0, address_count = 0, type_count = 0, combiner = 0;
  MPI_Type_get_envelope(type, &integer_count, &address_count, &type_count, &combiner);
  if (combiner == MPI_COMBINER_NAMED) return;
  int integers[MAX_CONTENTS];
  MPI_Aint addresses[MAX_CONTENTS];
  MPI_Datatype types[MAX_CONTENTS];
  MPI_Type_get_contents(type, integer_count, address_count, type_count, integers, addresses, types);
  for (int i = 0; i < type_count; i++) {
    decode(types[i]);
    free_type(&types[i]);
  }
}

struct layout random_layout(struct dice* dice, enum element element, int elements) {
  struct recipe recipe = {dice, element, 1, roll(dice, MAX_DEPTH + 1)};
  struct layout layout = {.count = elements};
  if (elements > 0 && (recipe.depth > 0 || one_in(dice, 4))) {
    layout.count = small_divisor(dice, elements);
    recipe.elements = elements / layout.count;
  }
  layout.type = random_type(recipe);
  if (is_derived(layout.type)) MPI_Type_commit(&layout.type);
  if (one_in(dice, 8)) decode(layout.type);
  return layout;
}
