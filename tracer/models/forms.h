/* The memory accesses of each distinct encoding, as the engine has them from iced-x86. */
#pragma once

#include "models/base.h"
#include "runtime/notes.h"
#include "x86/xstate.h"

enum shape {
    SHAPE_PLAIN,
    SHAPE_RANGE,      /* from the base register to its value afterwards */
    SHAPE_MASKED,     /* those of `count` elements that the mask has */
    SHAPE_PACKED,     /* as many elements as the mask has, from the first */
    SHAPE_IF_ANY,     /* all of it, unless the mask is empty */
    SHAPE_GATHER,     /* an element for each index that the mask has */
    SHAPE_BIT,        /* the word with the bit that `bit_register` numbers */
    SHAPE_BYTE_INDEX, /* only the low byte of the index register counts */
    SHAPE_ALIGNED,    /* the block of `size` bytes that holds the address */
    SHAPE_STATE,      /* the parts of an xsave area that rax asks for, and `size` of its header */
    SHAPE_COUNT,
};

struct access_form {
    int64_t displacement;
    uint16_t size;              /* of an element, if it has any */
    uint8_t base, index, scale; /* a register or VALUE_OPERAND, a register, and a factor */
    uint8_t shape;
    uint8_t count, index_size; /* of elements, and of one in the index vector */
    uint8_t bit_register;
    bool is_write;
    bool has_opmask;  /* or else any mask is the sign bits of a vector */
    bool is_relative; /* to rip, by the instruction's own displacement */
    bool has_segment; /* FS or GS */
    bool is_narrow;   /* the address has 32 bits */
};

_Static_assert(sizeof(struct access_form) == 24, "replay/_forms.py packs it");

/* Whether its address is one noted value plus a constant. */
static inline bool form_is_regular(const struct access_form *form)
{
    return form->shape == SHAPE_PLAIN && form->base != NO_REGISTER && form->index == NO_REGISTER &&
           !form->has_segment && !form->is_narrow;
}

struct form {
    uint8_t key[X86_MAX_LENGTH + 1]; /* the bytes, and in the last place their number */
    uint32_t first, count;
};

struct forms {
    VECTOR(struct form) forms;
    VECTOR(struct access_form) accesses;
    struct index index;
    struct form wanted; /* what the latest `forms_find` missed */
    uint64_t xcr0;
    struct xstate_extent extents[XSTATE_COMPONENTS];
};

EXPORT struct forms *forms_create(uint64_t xcr0);
EXPORT void forms_destroy(struct forms *forms);

/* Copies the code of the wanted form, and returns its length. */
EXPORT size_t forms_wanted(const struct forms *forms, uint8_t *code);
/* Describes the wanted form. */
EXPORT void forms_add(struct forms *forms, const struct access_form *accesses, size_t count);

/* Returns a number, or NOT_FOUND. */
uint32_t forms_find(struct forms *forms, const uint8_t *bytes, const struct x86_instruction *is);
