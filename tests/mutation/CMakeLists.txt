# The mutation test of `validate`, and the program that tells it which mutants change behaviour.

add_library(mutation_subjects STATIC elementwise_subjects.cpp reducing_subjects.cpp subject_data.cpp)
target_include_directories(mutation_subjects PUBLIC ..)
target_link_libraries(mutation_subjects PUBLIC warpsmith_base)

add_executable(subject_runner subject_runner.cpp)
target_link_libraries(subject_runner PRIVATE mutation_subjects warpsmith_measure)

add_executable(mutation_test mutants.cpp mutation_test.cpp)
target_link_libraries(mutation_test PRIVATE mutation_subjects test_support warpsmith_replay)
add_dependencies(mutation_test subject_runner warpsmith)
warpsmith_discover(mutation_test)
