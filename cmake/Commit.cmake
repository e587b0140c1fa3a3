# Sets RIDGEBENCH_COMMIT, which results record. A source distribution carries it in a file, and a
# copy of the sources inside another repository must not take that one's.
block(PROPAGATE RIDGEBENCH_COMMIT)
  set(record ${PROJECT_SOURCE_DIR}/COMMIT)
  if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
    execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE RIDGEBENCH_COMMIT
      OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  elseif(EXISTS ${record})
    file(STRINGS ${record} RIDGEBENCH_COMMIT LIMIT_COUNT 1)
  endif()
  if(NOT RIDGEBENCH_COMMIT)
    set(RIDGEBENCH_COMMIT unknown)
  endif()
  if(SKBUILD_STATE STREQUAL "sdist")
    file(WRITE ${record} "${RIDGEBENCH_COMMIT}\n")
  endif()
endblock()
